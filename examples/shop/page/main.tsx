import OpenAI from "openai";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { LoopRunner } from "toolcallcontrol";
import { IndexedDbEventLog } from "toolcallcontrol/browser";
import { DevtoolsPanel } from "toolcallcontrol/devtools";
import { OpenAIProposer } from "toolcallcontrol/openai";
import { createRegistry } from "../agent/registry.js";
import { showOrder } from "../agent/tools.js";
import type { ModelInfo } from "../server/endpoint.js";
import { App } from "./app.js";
import { openStoredShop } from "./storage.js";

const info = (await (await fetch("/api/model")).json()) as ModelInfo;
const shop = openStoredShop();

// The page holds no key. Its own server adds one, or answers from the script.
const client = new OpenAI({
  baseURL: `${location.origin}/api/v1`,
  apiKey: "none",
  dangerouslyAllowBrowser: true,
});

const runner = new LoopRunner({
  registry: createRegistry(shop, [showOrder]),
  proposer: new OpenAIProposer({ client, model: info.model }),
  log: new IndexedDbEventLog(),
});

createRoot(document.getElementById("root")!).render(
  <StrictMode>
    <App source={runner} shop={shop} info={info} panel={<DevtoolsPanel source={runner} />} />
  </StrictMode>,
);
