import { defineConfig } from "@playwright/test";
import base from "../../../playwright.config.js";

// One worker, so that the tests share one pack and install.
export default defineConfig(base, { testDir: ".", workers: 1, timeout: 600_000 });
