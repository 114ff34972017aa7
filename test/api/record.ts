// Adds what is new in the public API to its snapshot. It never removes a line.
// Usage: node --import tsx test/api/record.ts
import { writeFileSync } from "node:fs";
import { publicTypes } from "./declarations.js";
import { recorded, SNAPSHOT, surface } from "./surface.js";

const lines = new Set<string>([...recorded(), ...surface(publicTypes())]);
writeFileSync(SNAPSHOT, `${[...lines].sort().join("\n")}\n`);
