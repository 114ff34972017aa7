import { useLayoutEffect, useRef, useState, type SyntheticEvent } from "react";
import type { LoopRunner } from "toolcallcontrol";
import { PROMPTS, type Prompt } from "../agent/prompts.js";
import type { ModelInfo } from "../server/endpoint.js";
import { ApprovalCard, Transcript } from "./transcript.js";
import { useChat } from "./use-chat.js";

interface Props {
  runner: LoopRunner;
  info: ModelInfo;
  id: string;
  opening?: string;
  onNew: (opening?: string) => void;
}

export function Chat({ runner, info, id, opening, onNew }: Props) {
  const { state, running, error, send, approve, deny, resume, cancel } = useChat(runner, {
    id,
    opening,
  });
  const [text, setText] = useState("");
  const ready = state !== undefined && !running;
  const started = Boolean(state?.turns.length);

  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }, [state, running, error]);

  function submit(event: SyntheticEvent) {
    event.preventDefault();
    if (!ready || !text.trim()) return;
    send(text.trim());
    setText("");
  }

  const offer = (prompt: Prompt) => (prompt.fresh && started ? onNew : send)(prompt.text);

  return (
    <section className="chat" aria-label="Support chat">
      <header>
        <h2>Assistant</h2>
        <button className="quiet" disabled={!ready || !started} onClick={() => onNew()}>
          New chat
        </button>
        <p className="model">
          {info.scripted ? (
            <>
              <b>Scripted model, not an AI.</b> The policy, tools and log are real. Set{" "}
              <code>OPENAI_API_KEY</code> to use a live model.
            </>
          ) : (
            <>
              <b>Live model: {info.model}.</b> The key stays on the server.
            </>
          )}
        </p>
      </header>

      <div className="transcript" ref={scroller} role="log" aria-busy={running} tabIndex={0}>
        {!started && (
          <div className="welcome">
            <h3>How can we help?</h3>
            <p className="muted">
              Pick a prompt below. The model proposes each tool call, policy decides, and the panel
              shows why.
            </p>
          </div>
        )}
        {state && <Transcript state={state} />}
        {running && <p className="bubble assistant typing">{state?.draft}</p>}
        {!running &&
          state?.pending
            .filter(({ kind }) => kind === "approval")
            .map((ask) => <ApprovalCard key={ask.id} ask={ask} approve={approve} deny={deny} />)}
        {state?.status === "failed" && (
          <button className="quiet" onClick={resume}>
            Try again
          </button>
        )}
        {error && (
          <p className="trouble" role="alert">
            {error.message}
          </p>
        )}
      </div>

      <div className="prompts" role="group" aria-label="Prompts to try">
        {PROMPTS.map((prompt) => (
          <button key={prompt.label} disabled={!ready} onClick={() => offer(prompt)}>
            <b>{prompt.label}</b> <span>{prompt.text}</span>
          </button>
        ))}
      </div>

      <form onSubmit={submit}>
        <input
          aria-label="Message"
          placeholder="Ask about an order…"
          maxLength={2000}
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
        {running ? (
          <button key="stop" type="button" className="quiet" onClick={cancel}>
            Stop
          </button>
        ) : (
          <button key="send" className="primary" disabled={!ready}>
            Send
          </button>
        )}
      </form>
    </section>
  );
}
