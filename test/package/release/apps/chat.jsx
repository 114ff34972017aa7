import { useSession } from "toolcallcontrol/react";

export function Chat({ source }) {
  const { messages, status, error, send } = useSession(source, { id: "chat", profile: "shop" });
  const parts = messages.flatMap((message) => message.parts);
  return (
    <main>
      <button disabled={status === "loading"} onClick={() => void send("Refund me")}>
        Ask
      </button>
      {parts.map((part, index) => (
        <p key={index}>{part.type === "call" ? `${part.tool}: ${part.status}` : part.text}</p>
      ))}
      {error && <p>{error.message}</p>}
    </main>
  );
}
