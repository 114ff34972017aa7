import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import type { ModelInfo } from "../server/endpoint.js";
import { App } from "./app.js";
import { choice } from "./choice.js";
import { inPage } from "./in-page.js";
import { onServer } from "./on-server.js";

const info = (await (await fetch("/api/model")).json()) as ModelInfo;
const backend = choice.mode === "server" ? await onServer(choice.role) : inPage(info.model);

createRoot(document.getElementById("root")!).render(
  <StrictMode>
    <App backend={backend} info={info} />
  </StrictMode>,
);
