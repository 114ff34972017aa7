import { createRoot } from "react-dom/client";
import { DevtoolsPanel } from "../panel.js";
import { servedLog } from "./served-log.js";

createRoot(document.querySelector("main")!).render(<DevtoolsPanel source={servedLog()} />);
