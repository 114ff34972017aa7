import { useState } from "react";
import type { LoopRunner } from "toolcallcontrol";
import { DevtoolsPanel } from "toolcallcontrol/devtools";
import { ORDERS, type Shop } from "../agent/shop.js";
import type { ModelInfo } from "../server/endpoint.js";
import { Chat } from "./chat.js";
import { Orders } from "./orders.js";
import { currentSessionId, newSessionId } from "./storage.js";

const icon = new URL("./icon.svg", import.meta.url).href;

export function App({ runner, shop, info }: { runner: LoopRunner; shop: Shop; info: ModelInfo }) {
  const [chat, setChat] = useState<{ id: string; opening?: string }>(() => ({
    id: currentSessionId(),
  }));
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
          <Orders shop={shop} />
          <Chat key={chat.id} runner={runner} info={info} onNew={startChat} {...chat} />
        </main>
      </div>
      <aside className="devtools">
        <DevtoolsPanel source={runner} />
      </aside>
    </div>
  );
}
