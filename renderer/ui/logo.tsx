import type { ReactNode } from 'react';

/** Water stepping over a weir. */
export function Logo({ size }: { size: number }): ReactNode {
  return (
    <svg width={size} height={size} viewBox="0 0 24 24" aria-hidden>
      <rect width="24" height="24" rx="6" fill="var(--accent-solid)" />
      <g fill="none" stroke="#fff" strokeWidth="2" strokeLinecap="round">
        <path d="M5 7.5h5c4 0 3 5 7 5h2" />
        <path d="M5 12h3c4 0 3 5 7 5h4" opacity="0.65" />
      </g>
    </svg>
  );
}
