import type { CheckResult, ListedCheck } from '../../shared/model/check.ts';

export type TestCase = Pick<ListedCheck, 'name' | 'line'> & { result: CheckResult };

/** What XML 1.0 cannot hold even as a reference, with the other controls, which a CI log would obey. */
const ILLEGAL = /(?![\t\n\r])[\p{Cc}\p{Cs}\ufffe\uffff]/gu;

function xml(text: string): string {
  return text
    .replace(ILLEGAL, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`)
    .replace(/[&<>"\t\n\r]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function attributes(values: Record<string, string | number>): string {
  return Object.entries(values)
    .map(([name, value]) => ` ${name}="${xml(String(value))}"`)
    .join('');
}

function testCase(file: string, { name, line, result }: TestCase): string[] {
  const { passed, detail, error, seconds, steps = [] } = result;
  const text = xml([detail, ...steps.map((step) => `${step.name}: ${step.outcome}. ${step.detail}`)].join('\n'));
  const tag = passed ? 'system-out' : error ? 'error' : 'failure';
  const cause = passed ? '' : attributes({ message: detail, type: error?.code ?? 'CHECK_FAILED' });
  return [
    `    <testcase${attributes({ name, classname: file, file, line, time: seconds.toFixed(3) })}>`,
    `      <${tag}${cause}>${text}</${tag}>`,
    '    </testcase>',
  ];
}

/** A check that could not run is an error, and one that did and failed is a failure. */
export function toJUnit(file: string, cases: TestCase[], began: Date, seconds: number): string {
  const errors = cases.filter(({ result }) => result.error).length;
  const failures = cases.filter(({ result }) => !result.passed).length - errors;
  const totals = { tests: cases.length, failures, errors, time: seconds.toFixed(3) };
  const lines = [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites${attributes({ name: 'weir check', ...totals })}>`,
    `  <testsuite${attributes({ name: file, ...totals, skipped: 0, timestamp: began.toISOString() })}>`,
    ...cases.flatMap((each) => testCase(file, each)),
    '  </testsuite>',
    '</testsuites>',
  ];
  return `${lines.join('\n')}\n`;
}
