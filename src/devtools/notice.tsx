import type { ReactNode } from "react";
import { failureOf } from "../core/model/errors.js";

/** Fills the space of something that is empty or still loading. */
export function Notice({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="notice">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

/** Fills the space of something that could not be read. */
export function Problem(props: { title: string; error: unknown; retry: () => unknown }) {
  const { code, message } = failureOf(props.error, "storage_error");
  return (
    <div className="notice" role="alert">
      <strong>{props.title}</strong>
      <p>
        <code>{code}</code> {message}
      </p>
      <button onClick={() => props.retry()}>Try again</button>
    </div>
  );
}
