import { useCallback } from 'react';
import type { MessageRow } from '../../../shared/model/message.ts';
import { engine } from '../../state/engine.ts';
import { useFetchedRows } from '../../state/use-fetched-rows.ts';
import type { Rows } from '../../state/use-fetched-rows.ts';

export function useRows(searchId: string, list: 'matches' | 'problems', count: number): Rows<MessageRow> {
  const fetchRows = useCallback(
    (start: number, wanted: number, signal: AbortSignal) =>
      engine.call('search.rows', { searchId, list, start, count: wanted }, signal),
    [searchId, list],
  );
  return useFetchedRows(fetchRows, count);
}
