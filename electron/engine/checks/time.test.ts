import { expect, test } from 'vitest';
import { describeSpan, milliseconds } from './time.ts';

test.each(['0ms', '2.5ms', '250ms', '1.5s', '59s', '1m', '1m30s', '2h5m', '3d4h'])(
  '%s is shown as it is written',
  (text) => {
    expect(describeSpan(text === '2.5ms' ? 2.5 : milliseconds(text))).toBe(text);
  },
);
