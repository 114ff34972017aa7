import { useCallback, useState, type ReactNode } from "react";
import { createPortal } from "react-dom";
import { styles } from "./styles/index.js";

interface Props {
  className?: string;
  theme?: "light" | "dark";
  /** The host takes no room in the page. */
  floating?: boolean;
  children: ReactNode;
}

/** Keeps the page's styles out and ours in. On a server it renders only the empty host. */
export function Shadow({ className, theme, floating, children }: Props) {
  const [root, setRoot] = useState<ShadowRoot>();
  const attach = useCallback((host: HTMLDivElement | null) => {
    if (!host) return;
    const shadow = host.shadowRoot ?? host.attachShadow({ mode: "open" });
    // Unlike a <style> element, a constructed sheet passes a strict Content Security Policy.
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(styles());
    shadow.adoptedStyleSheets = [sheet];
    setRoot(shadow);
  }, []);

  const content = (
    <div className="root" data-theme={theme}>
      {children}
    </div>
  );
  return (
    <div
      ref={attach}
      className={className}
      data-toolcallcontrol-devtools={floating ? "floating" : ""}
    >
      {root && createPortal(content, root)}
    </div>
  );
}
