import type { CheckOf } from '../../../../shared/model/check-file.ts';
import { counted } from '../../text/words.ts';
import { describeSpan, milliseconds } from '../time.ts';
import { ProbeReceiver, textOf } from './probe-receiver.ts';
import { send } from './probe-run.ts';
import type { ProbeAction, ProbeRun } from './probe-run.ts';

/** The value of the first message, which is not timed because its send includes connecting. */
const FIRST = 'first';

/** One message at a time, from just before it is sent until a reader has it. */
async function timeTrips({ scanContext, topic, publisher, signal }: ProbeRun, count: number): Promise<number[]> {
  const key = topic.summary.shortName;
  using receiver = new ProbeReceiver(scanContext, topic.summary.name, signal, { mostAhead: 4 });
  await receiver.waitFor(FIRST);
  const times: number[] = [];
  for (let index = 0; index < count; index++) {
    const began = performance.now();
    await send(publisher, key, `trip ${index}`);
    const { message, at } = await receiver.waitFor(`trip ${index}`);
    if (textOf(message.key) !== key) throw new Error(`The message at ${message.position} came back with another key.`);
    times.push(Math.round((at - began) * 10) / 10);
  }
  return times.sort((one, other) => one - other);
}

export function roundTripSteps({ messages, maxLatency }: CheckOf<'probe'>): ProbeAction[] {
  return [
    {
      name: 'publish',
      async run({ topic, publisher }) {
        await send(publisher, topic.summary.shortName, FIRST);
        return 'The broker confirmed a message.';
      },
    },
    {
      name: 'read back',
      async run(probeRun) {
        const times = await timeTrips(probeRun, messages);
        const [medianMs, slowestMs] = [times[(times.length - 1) >> 1]!, times.at(-1)!];
        probeRun.latency = { medianMs, slowestMs };
        const found = `${counted(messages, 'round trip')}: median ${describeSpan(medianMs)}, slowest ${describeSpan(slowestMs)}`;
        if (maxLatency === undefined || slowestMs <= milliseconds(maxLatency)) return `${found}.`;
        throw new Error(`${found}, over the limit of ${maxLatency}.`);
      },
    },
  ];
}
