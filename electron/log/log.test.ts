import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { traceError } from '../../shared/model/error-trace.ts';
import { WeirError } from '../../shared/model/errors.ts';
import { showEntry } from './entry.ts';
import type { LogEntry } from './entry.ts';
import { addressOnly } from './fields.ts';
import { Log } from './log.ts';
import type { LogLevel } from './log.ts';
import { startLog } from './start.ts';

const log = new Log('test');

function listen(level: LogLevel = 'debug'): LogEntry[] {
  const entries: LogEntry[] = [];
  onTestFinished(startLog(level, (entry) => entries.push(entry)));
  return entries;
}

describe('the log', () => {
  it('keeps only listed fields, and of an error only its codes and frames', () => {
    const entries = listen();
    const cause = Object.assign(new Error('MARKER'), { code: 'ECONNREFUSED', password: 'MARKER' });
    const error = new WeirError('CONNECT_FAILED', 'MARKER', { hint: 'MARKER', brokerCode: '28P01', cause });
    const wider = { address: 'nats://u:MARKER@h:1/MARKER', connection: 'x://MARKER@h', ms: 1.6, key: 'MARKER' };
    log.dropped('Could not', error, wider);
    expect(entries).toMatchObject([
      {
        level: 'info',
        area: 'test',
        message: 'Could not',
        address: 'nats://h:1',
        ms: 2,
        error: { code: 'CONNECT_FAILED', brokerCode: '28P01', cause: { code: 'ECONNREFUSED' } },
      },
    ]);
    expect(entries[0]!.error!.frames[0]).toMatch(/^log\.test\.ts:\d+$/);
    expect(JSON.stringify(entries)).not.toContain('MARKER');
  });

  it("does not take a stack in an error's text for frames", () => {
    const error = new Error('Bad value: x\n    at MARKER (/app/MARKER.js:1:1)\nend');
    expect(traceError(error).frames).not.toEqual([]);
    expect(JSON.stringify([traceError(error), traceError('MARKER'), traceError({ message: 'MARKER' })])).not.toContain(
      'MARKER',
    );
  });

  it('logs a cancellation only when verbose, and goes on with the value that it was given', async () => {
    const entries = listen('info');
    await Promise.reject(new WeirError('CANCELLED', '')).catch(log.drop('Cancelled'));
    expect(await Promise.reject(new Error()).catch(log.fallBack('Failed', 7))).toBe(7);
    expect(entries.map(({ message }) => message)).toEqual(['Failed']);
  });

  it('hears what a worker logs, and the error that ends it', async () => {
    const entries = listen();
    const source = `
      const { startWorkerLog } = require(${JSON.stringify(`${import.meta.dirname}/start.ts`)});
      const { Log } = require(${JSON.stringify(`${import.meta.dirname}/log.ts`)});
      startWorkerLog();
      new Log('worker').info('Working', { count: 3 });
      setImmediate(() => { throw new RangeError('MARKER'); });`;
    await once(new Worker(source, { eval: true }), 'error');
    await vi.waitFor(() => expect(entries).toHaveLength(2), { timeout: 20_000 });
    expect(entries).toContainEqual(expect.objectContaining({ area: 'worker', message: 'Working', count: 3 }));
    expect(entries.find(({ level }) => level === 'error')?.error?.code).toBe('RangeError');
    expect(JSON.stringify(entries)).not.toContain('MARKER');
  });

  it('quotes a name that could pass for more fields or another line', () => {
    const entry: LogEntry = { at: 'T', level: 'info', area: 'a', message: 'M', topic: 'x outcome=ok\nT error' };
    expect(showEntry(entry)).toBe('T info    a: M topic="x outcome=ok\\nT error"');
  });
});

it.each([
  ['broker:9092', 'broker:9092'],
  ['[::1]:6650', '[::1]:6650'],
  ['kafka://a:1,b:2', 'kafka://a:1,b:2'],
  ['nats://SECRET@a:1, nats://u:SECRET@b:2', 'nats://b:2'],
  ['postgres://u:SEC,RET@h/db?password=SECRET', 'postgres://h'],
  ['postgres://h/db?password=SEC@RET', 'postgres://(left out)'],
  ['postgres://u:SEC/RET@h/db', 'postgres://(left out)'],
  ['https://h/hook/SEC@RET', 'https://(left out)'],
  ['host=h password=SECRET', '(left out)'],
  ['nats://u:SECRET', 'nats://(left out)'],
])('keeps of %s only %s', (url, kept) => {
  expect(addressOnly(url)).toBe(kept);
});
