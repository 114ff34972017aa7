import { useEffect, useState } from "react";
import { exportLog } from "../../core/audit/export.js";
import { redact } from "../../core/audit/redact.js";
import { verify } from "../../core/audit/verify.js";
import { messageOf } from "../../core/model/errors.js";
import { count } from "../format.js";
import type { SessionView } from "../source.js";
import { Dialog } from "./dialog.js";
import { Copy } from "./value.js";

/** Verify and export. Both read the store afresh, so they speak of what is there now. */
export function LogActions({ view }: { view: Pick<SessionView, "events"> }) {
  const [open, setOpen] = useState<"verify" | "export">();
  const close = () => setOpen(undefined);
  return (
    <>
      <button className="button quiet" aria-haspopup="dialog" onClick={() => setOpen("verify")}>
        Verify
      </button>
      <button className="button quiet" aria-haspopup="dialog" onClick={() => setOpen("export")}>
        Export
      </button>
      {open === "verify" && <Verify view={view} onClose={close} />}
      {open === "export" && <Export view={view} onClose={close} />}
    </>
  );
}

interface Props {
  view: Pick<SessionView, "events">;
  onClose: () => void;
}

async function check(view: Props["view"], head: string | undefined) {
  try {
    const result = verify(await view.events(), { head });
    if (!result.ok) return { message: result.message };
    const reach = head ? ", and it holds the given head" : "";
    const message = `The chain of ${count(result.events, "event")} is intact${reach}.`;
    return { message, head: result.head.hash };
  } catch (error) {
    return { message: messageOf(error) };
  }
}

function Verify({ view, onClose }: Props) {
  const [typed, setTyped] = useState("");
  const [last, setLast] = useState<{ given: string; message: string; head?: string }>();
  const given = typed.trim();
  useEffect(() => {
    let current = true;
    void check(view, given || undefined).then((found) => current && setLast({ ...found, given }));
    return () => {
      current = false;
    };
  }, [view, given]);

  const result = last?.given === given ? last : undefined;
  const head = result?.head;
  const [tone, mark] = head ? ["good", "✓"] : result ? ["bad", "✕"] : ["plain", ""];
  return (
    <Dialog
      title="Verify the log"
      onClose={onClose}
      actions={head && <Copy text={head} label="Copy head" />}
    >
      <p className={`finding ${tone}`} role="status">
        <span aria-hidden="true">{mark}</span> {result?.message ?? "Checking…"}
      </p>
      {head && (
        <p>
          <span className="dim">Head</span> <code>{head}</code>
        </p>
      )}
      <label>
        <span className="dim">
          To catch a cut tail or a rewritten log, paste a head that you kept elsewhere.
        </span>
        <input
          className="field"
          spellCheck={false}
          placeholder="64 hex digits"
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
        />
      </label>
    </Dialog>
  );
}

function Export({ view, onClose }: Props) {
  const [last, setLast] = useState<{ message: string; failed?: true }>();
  async function save(redacted: boolean) {
    setLast({ message: "Reading the log…" });
    try {
      const events = await view.events();
      const text = exportLog(redacted ? redact(events) : events);
      const link = document.createElement("a");
      link.download = `${events[0]?.session ?? "session"}${redacted ? ".redacted" : ""}.jsonl`;
      link.href = URL.createObjectURL(new Blob([text], { type: "application/jsonl" }));
      link.click();
      // The browser reads it after the click has returned.
      setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
      setLast({ message: `Exported ${link.download}.` });
    } catch (error) {
      setLast({ message: messageOf(error), failed: true });
    }
  }
  return (
    <Dialog title="Export the log" onClose={onClose}>
      <div className="choices">
        <button className="button" onClick={() => void save(false)}>
          Whole
        </button>
        <p>Every event as it is stored, with messages, arguments and results.</p>
        <button className="button" onClick={() => void save(true)}>
          Redacted
        </button>
        <p>Structure, times, tools, verdicts and rule ids, with no text or values.</p>
      </div>
      <p role="status" className={last?.failed ? "mistake" : "dim"}>
        {last?.message}
      </p>
    </Dialog>
  );
}
