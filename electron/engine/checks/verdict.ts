import type { CheckKind, CheckOf } from '../../../shared/model/check-file.ts';
import { describeHoles, faultyHoles } from '../../../shared/model/coverage.ts';
import type { Coverage } from '../../../shared/model/coverage.ts';
import { abridged } from '../text/words.ts';
import type { ScanContext } from '../scan/context.ts';
import type { Store } from '../store/store.ts';

export interface CheckContext extends ScanContext {
  store: Store;
}

export interface CheckVerdict {
  passed: boolean;
  detail: string;
}

/** Runs one kind of check, whose `topic` has been resolved to a full name. It throws if the check cannot run. */
export type CheckRunner<Kind extends CheckKind> = (
  scanContext: CheckContext,
  check: CheckOf<Kind>,
  signal: AbortSignal,
) => Promise<CheckVerdict>;

export function passed(detail: string): CheckVerdict {
  return { passed: true, detail };
}

export function failed(detail: string): CheckVerdict {
  return { passed: false, detail };
}

/** Passes only if each does. Where some fail, it tells only of those. */
export function allOf(verdicts: CheckVerdict[]): CheckVerdict {
  const failures = verdicts.filter((verdict) => !verdict.passed);
  const told = failures.length > 0 ? failures : verdicts;
  return { passed: failures.length === 0, detail: abridged(told.map(({ detail }) => detail)) };
}

/** `finding` is a sentence without its full stop, to which the limit is added. */
export function atMost(figure: number, limit: number, finding: string, limitText: string): CheckVerdict {
  return {
    passed: figure <= limit,
    detail: `${finding}, ${figure <= limit ? 'within' : 'over'} the limit of ${limitText}.`,
  };
}

/** Adds a scan's holes to the verdict's detail, and fails the verdict if any of them is a fault. */
export function withCoverage(verdict: CheckVerdict, coverage: Pick<Coverage, 'holes'> | undefined): CheckVerdict {
  if (!coverage) return verdict;
  const holes = describeHoles(coverage.holes).map(({ message }) => message);
  return { passed: verdict.passed && faultyHoles(coverage).length === 0, detail: abridged([verdict.detail, ...holes]) };
}
