// Shows the pool when a worker is running an operator's expression, which is the only work that has a time limit.

import type { FilterColumn, Filter } from '../../../codecs/filter/filter.ts';

/**
 * Incremented at the start and the end of each evaluation. So it is odd while one runs, and two evaluations never share
 * a value.
 */
let clock: Int32Array = new Int32Array(1);

export function shareClock(shared: Int32Array): void {
  clock = shared;
}

export function isEvaluating(reading: number): boolean {
  return (reading & 1) === 1;
}

function toggled<Input, Output>(work: (input: Input) => Output, input: Input): Output {
  clock[0]!++;
  try {
    return work(input);
  } finally {
    clock[0]!++;
  }
}

export function timed<Input, Output>(work: (input: Input) => Output): (input: Input) => Output {
  return (input) => toggled(work, input);
}

export function timedFilter(filter: Filter): Filter {
  return { ...filter, test: timed(filter.test.bind(filter)) };
}

export function timedColumn(column: FilterColumn): FilterColumn {
  return { cell: timed(column.cell.bind(column)) };
}

/** Stops the clock during `work`. An expression triggers decoding by naming a field, and decoding has no time limit. */
export function untimed<Output>(work: () => Output): Output {
  return isEvaluating(clock[0]!) ? toggled(work, undefined) : work();
}
