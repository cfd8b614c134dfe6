import { Component } from 'react';
import type { ReactNode } from 'react';
import { toFailure } from '../../shared/model/errors.ts';
import type { Failure } from '../../shared/model/errors.ts';
import { logError } from './log-error.ts';
import { Failed } from './states.tsx';

/** Keeps a fault in one view from blanking the window. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { failure: Failure | null }> {
  override state: { failure: Failure | null } = { failure: null };

  static getDerivedStateFromError(error: unknown): { failure: Failure } {
    return { failure: toFailure(error) };
  }

  override componentDidCatch(error: unknown): void {
    logError('render', error);
  }

  override render(): ReactNode {
    const { failure } = this.state;
    if (!failure) return this.props.children;
    return <Failed title="This view failed" failure={failure} onRetry={() => this.setState({ failure: null })} />;
  }
}
