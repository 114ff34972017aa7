import { useSyncExternalStore } from "react";
import { dollars, ORDERS, type Order, type Shop } from "../agent/shop.js";
import { ProductArt } from "./product-art.js";

export function Orders({ shop }: { shop: Shop }) {
  const orders = useSyncExternalStore(shop.subscribe, shop.orders);
  return (
    <section className="orders" aria-labelledby="orders-title">
      <h2 id="orders-title">Your orders</h2>
      <p className="muted">The assistant's tools read and change this list.</p>
      <ul>
        {orders.map((order) => (
          <OrderCard key={order.id} order={order} />
        ))}
      </ul>
    </section>
  );
}

function OrderCard({ order }: { order: Order }) {
  const moved = order.address !== ORDERS.find(({ id }) => id === order.id)?.address;
  return (
    <li className="order" aria-label={`Order ${order.id}`}>
      <ProductArt product={order.product} />
      <div>
        <h3>{order.item}</h3>
        <p className="muted">
          #{order.id} · {dollars(order.total)}
        </p>
        <p className="muted">{order.delivery}</p>
        <p className="tags">
          <span className={`tag ${order.status}`}>{order.status}</span>
          {order.refunded > 0 && (
            <span className="tag changed" key={order.refunded}>
              {dollars(order.refunded)} refunded
            </span>
          )}
        </p>
      </div>
      {order.status === "processing" && (
        <p className={moved ? "address changed" : "address"} key={order.address}>
          To {order.address}
        </p>
      )}
    </li>
  );
}
