import { mountDevtools } from "../mount.js";
import { servedLog } from "./served-log.js";

mountDevtools(document.querySelector("main")!, servedLog());
