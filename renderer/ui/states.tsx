import { CircleAlert, CircleCheck, CircleSlash, Info, Loader, TriangleAlert } from 'lucide-react';
import type { LucideIcon } from 'lucide-react';
import { useEffect, useEffectEvent } from 'react';
import type { ReactNode } from 'react';
import { fromFailure, isTransient } from '../../shared/model/errors.ts';
import type { Failure } from '../../shared/model/errors.ts';
import { Button, Link } from './button.tsx';
import { counted } from './format.ts';
import { Heading } from './heading.tsx';
import { Pinned } from './pinned.tsx';
import { adviceFor } from './remedies.ts';

const RETRY_MS = 2000;
const NOTICE_ICONS = { info: Info, good: CircleCheck, warning: TriangleAlert, danger: CircleAlert };

export function Spinner(): ReactNode {
  return <Loader size={14} className="spinner" />;
}

export function Loading({ what }: { what: string }): ReactNode {
  return (
    <div className="state loading muted" role="status">
      <Spinner />
      <p>{what}…</p>
    </div>
  );
}

export function Empty(props: { icon: LucideIcon; title: string; level?: 1 | 2; children?: ReactNode }): ReactNode {
  return (
    <div className="state">
      <props.icon size={26} strokeWidth={1.5} className="muted" />
      <Heading level={props.level ?? 2}>{props.title}</Heading>
      <p className="muted">{props.children}</p>
    </div>
  );
}

export function Unsupported({ title, reason }: { title: string; reason: string }): ReactNode {
  return (
    <Empty icon={CircleSlash} title={title}>
      {reason}
    </Empty>
  );
}

interface FailureProps {
  failure: Failure;
  /** Offered as a button, and also called by itself while waiting can help. */
  onRetry?: () => void;
}

function useAutomaticRetry({ failure, onRetry }: FailureProps): void {
  const retry = useEffectEvent(() => onRetry?.());
  useEffect(() => {
    if (!isTransient(fromFailure(failure))) return undefined;
    const timer = setTimeout(retry, RETRY_MS);
    return () => clearTimeout(timer);
  }, [failure]);
}

/** Takes the place of a view that could not be shown. */
export function Failed(props: FailureProps & { title: string; level?: 1 | 2; children?: ReactNode }): ReactNode {
  const { title, level = 2, failure, onRetry, children } = props;
  useAutomaticRetry(props);
  return (
    <div className="state" role="alert">
      <CircleAlert size={26} strokeWidth={1.5} className="danger-text" />
      <Heading level={level}>{title}</Heading>
      <p>{failure.message}</p>
      {adviceFor(failure) && <p className="muted">{adviceFor(failure)}</p>}
      <code className="muted">{failure.code}</code>
      <div className="row">
        {onRetry && <Button onClick={onRetry}>Try again</Button>}
        {children}
      </div>
    </div>
  );
}

/** In a dialog, every notice but one of `info` pins itself beside the buttons. */
export function Notice(props: { tone: keyof typeof NOTICE_ICONS; action?: ReactNode; children: ReactNode }): ReactNode {
  const Icon = NOTICE_ICONS[props.tone];
  const notice = (
    <div className={`notice ${props.tone}`} role={props.tone === 'danger' ? 'alert' : 'status'}>
      <Icon size={14} />
      <div className="grow">{props.children}</div>
      {props.action}
    </div>
  );
  if (props.tone === 'info') return notice;
  return <Pinned kind={props.tone === 'warning' ? 'warnings' : 'outcome'}>{notice}</Pinned>;
}

/** Stands above a result whose input has changed. */
export function Stale({ action, children }: { action?: ReactNode; children: ReactNode }): ReactNode {
  return (
    <Notice tone="warning" action={action}>
      <strong>Stale.</strong> {children}
    </Notice>
  );
}

/** Several warnings as one notice. It counts them, since a long list scrolls. */
export function Warnings({ warnings, stale }: { warnings: string[]; stale?: boolean }): ReactNode {
  if (warnings.length === 0) return null;
  return (
    <Pinned kind="warnings">
      <div className="notice warning warnings" aria-busy={stale}>
        <TriangleAlert size={14} />
        {warnings.length > 1 && <strong>{counted(warnings.length, 'warnings')}</strong>}
        <ul aria-label="Warnings" tabIndex={0}>
          {warnings.map((warning, index) => (
            <li key={index}>{warning}</li>
          ))}
        </ul>
      </div>
    </Pinned>
  );
}

/** Stands beside a view that is still of use. */
export function FailureNotice(props: FailureProps): ReactNode {
  const { failure, onRetry } = props;
  useAutomaticRetry(props);
  return (
    <Notice tone="danger" action={onRetry && <Link onClick={onRetry}>Try again</Link>}>
      {failure.message}
      {adviceFor(failure) && <div className="muted">{adviceFor(failure)}</div>}
    </Notice>
  );
}
