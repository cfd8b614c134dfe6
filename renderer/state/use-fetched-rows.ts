import { useEffect, useState } from 'react';
import type { Failure } from '../../shared/model/errors.ts';
import { startTask, useAttempt } from './tasks.ts';

/** Rows fetched beyond the view on each side, so that scrolling seldom meets a blank. */
const MARGIN = 80;

interface HeldRows<Row> {
  start: number;
  /** Where the fetch was meant to end; the rows stop short of it only if the list does. */
  end: number;
  revision: string;
  rows: Row[];
}

export interface Rows<Row> {
  rowAt: (index: number) => Row | undefined;
  show: (start: number, end: number) => void;
  failure: Failure | null;
  retry: () => void;
}

/**
 * Holds the rows around the view of a result of any size, with one fetch at a time. A new `revision` fetches them
 * again, and the old ones show until then.
 */
export function useFetchedRows<Row>(
  fetchRows: (start: number, count: number, signal: AbortSignal) => Promise<Row[]>,
  count: number,
  revision = '',
): Rows<Row> {
  const [view, setView] = useState({ start: 0, end: 1 });
  const [held, setHeld] = useState<HeldRows<Row>>({ start: 0, end: 0, revision, rows: [] });
  const [wanted, setWanted] = useState<Omit<HeldRows<Row>, 'rows'> | null>(null);
  const [failure, setFailure] = useState<Failure | null>(null);
  const [attempt, retry] = useAttempt();

  const end = Math.min(count, view.end);
  if (!wanted && end > view.start && (view.start < held.start || end > held.end || revision !== held.revision)) {
    setWanted({ start: Math.max(0, view.start - MARGIN), end: Math.min(count, end + MARGIN), revision });
  }
  useEffect(() => {
    if (!wanted) return undefined;
    return startTask(async (signal) => {
      const rows = await fetchRows(wanted.start, wanted.end - wanted.start, signal);
      setHeld({ ...wanted, rows });
      setWanted(null);
      setFailure(null);
    }, setFailure);
  }, [fetchRows, wanted, attempt]);

  return {
    rowAt: (index) => held.rows[index - held.start],
    show: (start, stop) => setView({ start, end: stop }),
    failure,
    retry,
  };
}
