import { counted } from '../text/words.ts';
import { failed, passed } from './verdict.ts';
import type { CheckRunner } from './verdict.ts';

export const checkSegments: CheckRunner<'segments'> = async ({ connection }, check, signal) => {
  const { min = 0, max = Infinity } = check;
  const topic = await connection.topic(check.topic, signal);
  const { length } = (await topic.layout(signal)).parts.filter(({ state }) => state === 'active');
  const finding = `It has ${counted(length, `active ${topic.partNoun}`)}`;
  if (length < min) return failed(`${finding}, fewer than ${min}.`);
  return length > max ? failed(`${finding}, more than ${max}.`) : passed(`${finding}.`);
};
