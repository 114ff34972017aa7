// Components that use the hooks. Each notes what it last rendered in `seen`, and counts its renders.
import { Component, memo, StrictMode, useEffect } from "react";
import { defineTool } from "toolcallcontrol";
import { useSession, useSessions, useTool } from "toolcallcontrol/react";

export const seen = {};
export const renders = {};
const note = (name, result) => (seen[name] = result);
const count = (name) => (renders[name] = (renders[name] ?? 0) + 1);

export const pageTool = (id = "read_form") =>
  defineTool({
    id,
    description: "Reads the form",
    venue: "client",
    effect: "read",
    repeatable: true,
    input: { type: "object" },
  });

const Message = memo(function Message({ message }) {
  count(message.id);
  return message.parts.map((part, index) => (
    <li key={index}>{part.type === "call" ? `${part.tool} ${part.status}` : part.text}</li>
  ));
});

function Draft({ source, id }) {
  count("draft");
  return <p id="draft">{useSession(source, { id }).draft}</p>;
}

function Form({ session, value, tool }) {
  useTool(session, pageTool(tool), () => value);
  return null;
}

function Chat({ source, id, profile, opening, approving, form, tool }) {
  count("chat");
  const chat = note("chat", useSession(source, { id, profile }));
  const { session, status, busy, messages, error, send, approve } = chat;
  useEffect(() => {
    if (opening) void send(opening, { key: "opening" });
  }, [opening, send]);
  useEffect(() => {
    if (approving) void approve(approving);
  }, [approving, approve]);
  return (
    <>
      <p id="status">{status + (busy ? " busy" : "")}</p>
      <p id="error">{error?.code}</p>
      <ol>
        {messages.map((message) => (
          <Message key={message.id} message={message} />
        ))}
      </ol>
      {id && <Draft source={source} id={id} />}
      {form && <Form session={session} value={form} tool={tool} />}
    </>
  );
}

function List({ source, limit }) {
  count("list");
  const { sessions, loading, error, hasMore } = note("list", useSessions(source, { limit }));
  const words = [
    ...sessions.map(({ id }) => id),
    hasMore && "more",
    loading && "loading",
    error?.code,
  ];
  return <p id="list">{words.filter(Boolean).join(" ")}</p>;
}

class Boundary extends Component {
  state = {};
  static getDerivedStateFromError = (error) => ({ error });
  render() {
    return this.state.error ? <p id="caught">{this.state.error.code}</p> : this.props.children;
  }
}

export function App({ chat = true, limit, ...props }) {
  return (
    <StrictMode>
      <Boundary>
        {chat && <Chat {...props} />}
        {limit && <List source={props.source} limit={limit} />}
      </Boundary>
    </StrictMode>
  );
}
