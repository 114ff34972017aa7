import type { ReactElement } from "react";
import type { Order } from "../agent/shop.js";

const line = { fill: "none", strokeLinecap: "round", strokeLinejoin: "round" } as const;

const ART: Record<Order["product"], { back: string; shapes: ReactElement }> = {
  dripper: {
    back: "#dbe5dc",
    shapes: (
      <>
        <path d="M31 45h18l6 17q1 4-3 4H28q-4 0-3-4z" fill="#f4f8f4" />
        <path d="M28.5 55h23l2.2 7q.5 2.5-2 2.5H28.3q-2.5 0-2-2.5z" fill="#6b3f26" />
        <path d="M25 15h30l-3 7H28z" fill="#fffdf7" />
        <path d="M54 25c10-1 8 11-5 10" {...line} stroke="#3f6f5c" strokeWidth="3" />
        <path d="M21 20h38L46 42H34z" fill="#4f8570" />
        <path d="m30 24 6 14m4-14v14m10-14-6 14" {...line} stroke="#7fae9a" strokeWidth="1.5" />
        <rect x="26" y="41" width="28" height="4" rx="2" fill="#3f6f5c" />
        <path d="M40 48v3" {...line} stroke="#6b3f26" strokeWidth="2" />
      </>
    ),
  },
  grinder: {
    back: "#efe0c6",
    shapes: (
      <>
        <path d="M37 26v-7h13l4-3h7" {...line} stroke="#4a4a4d" strokeWidth="2.5" />
        <ellipse cx="62" cy="12" rx="4.5" ry="4" fill="#7c4a2b" />
        <rect x="25" y="27" width="24" height="39" rx="4" fill="#8d5733" />
        <path d="M31 33v13m6-11v9m6-11v13" {...line} stroke="#a9714a" strokeWidth="1.5" />
        <rect x="24" y="24" width="26" height="6" rx="2" fill="#4a4a4d" />
        <path d="M25 49h24v4H25z" fill="#dcae55" />
      </>
    ),
  },
  kettle: {
    back: "#f3d9c9",
    shapes: (
      <>
        <path d="M28 59c-17 0-6-25-18-27" {...line} stroke="#2f3438" strokeWidth="3.2" />
        <path d="m52 37 10-3" {...line} stroke="#2f3438" strokeWidth="3" />
        <path d="m63 34 6 19" {...line} stroke="#b4703f" strokeWidth="6" />
        <path d="M31 32h21l6 30q.5 4-3 4H28q-3.5 0-3-4z" fill="#2f3438" />
        <path d="m34 38-3 21" {...line} stroke="#5d666d" strokeWidth="2" />
        <rect x="32" y="29" width="19" height="4" rx="2" fill="#4a5157" />
        <rect x="38" y="22" width="7" height="7" rx="2.5" fill="#b4703f" />
        <path d="M11 26c-3-4 3-5 0-9" {...line} stroke="#fff" strokeWidth="2" />
      </>
    ),
  },
  mugs: {
    back: "#d9e2ea",
    shapes: (
      <>
        <path d="M55 27c13-1 13 14 0 13" {...line} stroke="#3f6283" strokeWidth="3.5" />
        <path d="M28 22h28v15q0 8-8 8H36q-8 0-8-8z" fill="#4c7398" />
        <path d="M28 22h28v5q-5 4-9 1t-10 1-9-1z" fill="#f7f2e8" />
        <path d="M25 48c-13-1-13 14 0 13" {...line} stroke="#b4502a" strokeWidth="3.5" />
        <path d="M24 43h30v15q0 8-8 8H32q-8 0-8-8z" fill="#c9673d" />
        <path d="M24 43h30v6q-5 4-10 1t-10 1-10-1z" fill="#f7f2e8" />
      </>
    ),
  },
  beans: {
    back: "#e8ddd9",
    shapes: (
      <>
        <path d="M26 19h28l3 12v33q0 2-2 2H25q-2 0-2-2V31z" fill="#c79a63" />
        <rect x="25" y="15" width="30" height="6" rx="1.5" fill="#a87a45" />
        <rect x="28" y="33" width="24" height="26" rx="2" fill="#fbf5e9" />
        <ellipse cx="40" cy="43" rx="5" ry="6.5" fill="#6b3f26" />
        <path d="M40 37c-3 4 3 8 0 12" {...line} stroke="#fbf5e9" strokeWidth="1.2" />
        <path d="M34 54h12" {...line} stroke="#b4502a" strokeWidth="2" />
        <ellipse cx="63" cy="64" rx="3.5" ry="2.3" fill="#6b3f26" />
      </>
    ),
  },
};

export function ProductArt({ product }: { product: Order["product"] }) {
  const { back, shapes } = ART[product];
  return (
    <svg className="art" viewBox="0 0 80 80" aria-hidden="true">
      <rect width="80" height="80" fill={back} />
      <rect y="66" width="80" height="14" opacity=".07" />
      {shapes}
    </svg>
  );
}
