import type { ReactNode } from 'react';

/** Screen readers move by the levels of headings, so none may be skipped. The look comes from the class. */
export function Heading({ level, ...rest }: { level: 1 | 2 | 3; className?: string; children: ReactNode }): ReactNode {
  const Tag = `h${level}` as const;
  return <Tag {...rest} />;
}

/** Words for a screen reader, where the eye has the layout or an icon instead. */
export function Unseen({ children }: { children: ReactNode }): ReactNode {
  return <span className="unseen">{children}</span>;
}
