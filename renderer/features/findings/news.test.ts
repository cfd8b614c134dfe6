import { expect, test } from 'vitest';
import type { Finding } from '../../../shared/model/finding.ts';
import { newsOf } from './news.ts';

const finding = (id: string, severity: string, muted = false) =>
  ({ id, severity, muted, topic: id, message: 'Bad.' }) as Finding;

test('a finding is news once, again when it gets worse or has long been away, and never when muted or mild', () => {
  const told = new Map<string, number>();
  const title = (minute: number, ...findings: Finding[]) =>
    newsOf({ findings, at: minute * 60_000 }, 'warning', told, 'prod')?.title;
  expect(title(0, finding('a', 'warning'), finding('b', 'info'), finding('c', 'critical', true))).toBe(
    '1 warning on prod',
  );
  expect(title(1)).toBeUndefined();
  expect(title(2, finding('a', 'warning'))).toBeUndefined();
  expect(title(3, finding('a', 'critical'))).toBe('1 critical on prod');
  expect(title(30, finding('a', 'warning'))).toBe('1 warning on prod');
  expect(newsOf({ findings: [finding('d', 'critical')], at: 0 }, 'never', told, 'prod')).toBeNull();
});
