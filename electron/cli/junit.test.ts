import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { notRun } from '../../shared/model/check.ts';
import { toJUnit } from './junit.ts';

const judged = (passed: boolean, detail: string) => ({ passed, detail, error: null, seconds: 0.25 });

test('a failed check is a failure, and one that could not run is an error', () => {
  const cases = [
    { name: 'a', line: 2, result: judged(true, 'Fine.') },
    { name: 'b', line: 3, result: judged(false, '1 < 2') },
    { name: 'c', line: 4, result: notRun({ code: 'TIMEOUT', message: 'Late' }) },
  ];
  const xml = toJUnit('f.yaml', cases, new Date(0), 1);
  expect(xml).toContain('<testsuite name="f.yaml" tests="3" failures="1" errors="1" time="1.000"');
  expect(xml).toContain('<testcase name="a" classname="f.yaml" file="f.yaml" line="2" time="0.250">');
  expect(xml).toContain('<failure message="1 &#60; 2" type="CHECK_FAILED">1 &#60; 2</failure>');
  expect(xml).toContain('<error message="Could not run. Late." type="TIMEOUT">');
});

test('no text adds markup, or a character that XML cannot hold', () => {
  const markupOf = (xml: string) => xml.replaceAll(/&#(9|10|13|34|38|60|62);/g, '').replaceAll(/[^<>"&]/g, '');
  const xmlOf = (text: string) => toJUnit(text, [{ name: text, line: 1, result: judged(false, text) }], new Date(0), 0);
  const awkward = fc.constantFrom('<', ']]>', '&amp;', '"', '\0', '\u001b', '\ud800', '\udfff', '\uffff', '😀', '\r');
  const property = fc.property(fc.string({ unit: fc.oneof(awkward, fc.string({ unit: 'binary' })) }), (text) => {
    expect(markupOf(xmlOf(text))).toBe(markupOf(xmlOf('plain')));
    expect(xmlOf(text)).toMatch(/^[\n -\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]*$/u);
  });
  return fc.assert(property, { seed: 1 });
});
