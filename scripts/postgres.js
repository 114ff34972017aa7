import { existsSync, readdirSync } from "node:fs";
import { delimiter, join } from "node:path";

const DEBIAN = "/usr/lib/postgresql";

/** The folder of PostgreSQL's server programs: POSTGRES_BIN, Debian's newest, or one on PATH. */
export function findPostgres() {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  const folders = process.env.POSTGRES_BIN
    ? [process.env.POSTGRES_BIN]
    : [
        ...versions.map((version) => join(DEBIAN, version, "bin")),
        ...(process.env.PATH ?? "").split(delimiter),
      ];
  return folders.find((folder) => existsSync(join(folder, "initdb")));
}
