const PATHS = {
  logo: "M5 2.5H2.5v11H5M11 2.5h2.5v11H11M5.5 8.2l1.8 1.8 3.2-4",
  close: "m4 4 8 8M12 4l-8 8",
  list: "M2.5 3h11v10h-11zM6.5 3v10",
  back: "M10 3.5 5.5 8l4.5 4.5",
  forward: "M6 3.5 10.5 8 6 12.5",
};

type Name = keyof typeof PATHS;

export function Icon({ name }: { name: Name }) {
  return (
    <svg viewBox="0 0 16 16" aria-hidden="true" className={`icon-${name}`}>
      <path d={PATHS[name]} />
    </svg>
  );
}

interface IconButtonProps {
  icon: Name;
  label: string;
  expanded?: boolean;
  onClick: () => void;
}

export function IconButton({ icon, label, expanded, onClick }: IconButtonProps) {
  return (
    <button
      className="button quiet icon"
      aria-label={label}
      aria-expanded={expanded}
      title={label}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}
