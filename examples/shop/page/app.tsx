import { useState, type ReactNode } from "react";
import type { SessionSource } from "toolcallcontrol";
import { useSession } from "toolcallcontrol/react";
import { ORDERS, type Shop } from "../agent/shop.js";
import type { ModelInfo } from "../server/endpoint.js";
import { Chat } from "./chat.js";
import { Orders } from "./orders.js";
import { currentSessionId, newSessionId } from "./storage.js";

const icon = new URL("./icon.svg", import.meta.url).href;

interface Props {
  source: SessionSource;
  shop: Shop;
  info: ModelInfo;
  panel: ReactNode;
}

export function App({ source, shop, info, panel }: Props) {
  const [chat, setChat] = useState<{ id: string; opening?: string }>(() => ({
    id: currentSessionId(),
  }));
  const { session } = useSession(source, { id: chat.id, profile: "support" });
  const startChat = (opening?: string) => setChat({ id: newSessionId(), opening });

  function reset() {
    shop.replace(ORDERS);
    startChat();
  }

  return (
    <div className="app">
      <div className="shop">
        <header className="masthead">
          <img src={icon} alt="" width="32" height="32" />
          <h1>
            Kiln <i>&amp;</i> Kettle
          </h1>
          <span className="muted">Support</span>
          <button className="quiet" onClick={reset}>
            Reset shop
          </button>
        </header>
        <main>
          <Orders shop={shop} session={session} />
          <Chat key={chat.id} source={source} info={info} onNew={startChat} {...chat} />
        </main>
      </div>
      <aside className="devtools">{panel}</aside>
    </div>
  );
}
