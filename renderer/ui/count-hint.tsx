import type { ReactNode } from 'react';
import { parseCount } from '../../shared/input/number.ts';

export function countHint(text: string): ReactNode {
  return parseCount(text) === undefined && <span className="danger-text">Give a whole number above zero.</span>;
}
