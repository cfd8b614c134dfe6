import type { Search } from '../../../../shared/model/search.ts';
import { compileColumn, compileFilter } from '../../../codecs/filter/filter.ts';

/** Compiling runs nothing, so it is safe on this thread. It refuses a bad expression before anything is read. */
export async function checkExpressions({ criteria, columns }: Pick<Search, 'criteria' | 'columns'>): Promise<void> {
  if (criteria.where !== undefined) await compileFilter(criteria.where);
  await Promise.all(columns.map((column) => compileColumn(column)));
}
