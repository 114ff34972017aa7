export interface Order {
  readonly id: string;
  readonly product: "beans" | "mugs" | "kettle" | "grinder" | "dripper";
  readonly item: string;
  readonly total: number;
  readonly refunded: number;
  readonly status: "processing" | "shipped" | "delivered";
  readonly delivery: string;
  readonly address: string;
}

const common = { refunded: 0, address: "8 Alder Street, Salem" };

// prettier-ignore
export const ORDERS: readonly Order[] = [
  { id: "1044", product: "dripper", item: "Ceramic dripper", total: 32, status: "processing", delivery: "Ships tomorrow", ...common },
  { id: "1043", product: "grinder", item: "Walnut hand grinder", total: 86, status: "shipped", delivery: "Arrives in 4 days", ...common },
  { id: "1042", product: "kettle", item: "Gooseneck kettle", total: 148, status: "delivered", delivery: "Arrived 2 days ago", ...common },
  { id: "1041", product: "mugs", item: "Stoneware mugs", total: 38, status: "delivered", delivery: "Arrived last week", ...common },
  { id: "1040", product: "beans", item: "House roast beans", total: 24, status: "delivered", delivery: "Arrived last month", ...common },
];

/** The shop's data. The page draws it, and the tools read and change it. */
export class Shop {
  #orders: readonly Order[];
  readonly #listeners = new Set<() => void>();

  constructor(orders = ORDERS) {
    this.#orders = orders;
  }

  readonly orders = (): readonly Order[] => this.#orders;

  readonly subscribe = (listener: () => void): (() => void) => {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  };

  replace(orders: readonly Order[]): void {
    this.#orders = orders;
    for (const listener of this.#listeners) listener();
  }

  update(id: string, change: Partial<Order>): void {
    this.replace(this.#orders.map((order) => (order.id === id ? { ...order, ...change } : order)));
  }
}

export const dollars = (amount: number): string => `$${amount.toFixed(2)}`;
