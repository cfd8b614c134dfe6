import { useEffect, useState } from 'react';
import type { Unsearched } from '../../../shared/model/coverage.ts';
import type { Failure } from '../../../shared/model/errors.ts';
import type { HeadRow, HeadsQuery } from '../../../shared/model/keys.ts';
import { engine } from '../../state/engine.ts';
import { startTask, useAttempt } from '../../state/tasks.ts';

/** Rows are fetched in whole pages around the view, so that scrolling seldom asks again. */
const PAGE = 100;

interface HeadRows {
  /** Undefined until the first answer. */
  total: number | undefined;
  start: number;
  rows: HeadRow[];
  unsearched?: Unsearched | undefined;
  show: (start: number) => void;
  failure: Failure | null;
  retry: () => void;
}

/** One fetch at a time, so a table that changes faster than it can be ordered is still drawn. */
export function useHeadRows(tableId: string, query: HeadsQuery, revision: number): HeadRows {
  const [first, setFirst] = useState(0);
  const start = Math.max(0, Math.floor(first / PAGE) - 1) * PAGE;
  const wanted = JSON.stringify({ tableId, query, start, revision });
  const [asking, setAsking] = useState(wanted);
  const [held, setHeld] = useState<
    { asked?: string; total?: number } & Pick<HeadRows, 'start' | 'rows' | 'unsearched'>
  >({
    start: 0,
    rows: [],
  });
  const [failure, setFailure] = useState<Failure | null>(null);
  const [attempt, retry] = useAttempt();
  if (asking !== wanted && (held.asked === asking || failure)) setAsking(wanted);
  useEffect(() => {
    const input = JSON.parse(asking) as { tableId: string; query: HeadsQuery; start: number };
    return startTask(async (signal) => {
      setFailure(null);
      setHeld({
        asked: asking,
        start: input.start,
        ...(await engine.call('heads.rows', { ...input, count: 3 * PAGE }, signal)),
      });
    }, setFailure);
  }, [asking, attempt]);
  return {
    total: held.total,
    start: held.start,
    rows: held.rows,
    unsearched: held.unsearched,
    show: setFirst,
    failure,
    retry,
  };
}
