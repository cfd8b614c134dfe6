import { createElement } from 'react';
import { renderToStaticMarkup } from 'react-dom/server';
import { expect, test } from 'vitest';
import type { Coverage, Hole } from '../../shared/model/coverage.ts';
import { CoverageHoles, verdictOf } from './coverage.tsx';

function hole(reason: Hole['reason'], remedy?: Hole['remedy']): Hole {
  return { topic: 't', part: '1', reason, from: null, to: null, amount: null, message: `It is ${reason}.`, remedy };
}

function covering(holes: Hole[], finished = true): Coverage {
  return { ranges: [], messages: 0, holes, finished };
}

test('only a scan that finished without a hole is complete', () => {
  const assumed = hole('assumed');
  const scans = [covering([]), covering([], false), covering([assumed]), covering([assumed, hole('removed')])];
  expect(scans.map(verdictOf)).toEqual(['Complete', 'Stopped', 'Not verified', 'Incomplete']);
});

test('each hole is named, and offers only a remedy that both the engine and the view have', () => {
  const holes = [hole('unreachable', 'retry'), hole('held'), hole('assumed', 'exact'), hole('not-allowed')];
  const mend = (): void => undefined;
  const shown = createElement(CoverageHoles, { coverage: { holes }, tryAgain: mend, includeUncommitted: mend });
  const markup = renderToStaticMarkup(shown);
  for (const { message } of holes) expect(markup).toContain(message);
  expect(markup.match(/[^>]+(?=<\/button>)/g)).toEqual(['Try again']);
});
