import type { ReactNode } from 'react';
import { Heading } from './heading.tsx';

export type Tone = 'neutral' | 'info' | 'good' | 'warning' | 'danger';

export function Badge({ tone = 'neutral', children }: { tone?: Tone; children: ReactNode }): ReactNode {
  return <span className={`badge ${tone}`}>{children}</span>;
}

/** `level` is 2 where no panel or dialog has a heading above it. */
export function Section(props: { title: string; level?: 2 | 3; aside?: ReactNode; children: ReactNode }): ReactNode {
  return (
    <section className="section" aria-label={props.title}>
      <header className="row">
        <Heading level={props.level ?? 3} className="caption grow">
          {props.title}
        </Heading>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

export function Facts({ children }: { children: ReactNode }): ReactNode {
  return <dl className="facts">{children}</dl>;
}

interface FactProps {
  label: ReactNode;
  mono?: boolean;
  /** Null is shown as unknown, and undefined leaves the line out. */
  children: ReactNode;
}

export function Fact({ label, mono, children }: FactProps): ReactNode {
  if (children === undefined) return null;
  return (
    <div>
      <dt>{label}</dt>
      {children === null ? (
        <dd className="muted" title="The broker did not tell">
          unknown
        </dd>
      ) : (
        <dd className={mono ? 'mono' : undefined}>{children}</dd>
      )}
    </div>
  );
}
