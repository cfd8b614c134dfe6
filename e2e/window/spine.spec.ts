import { brokerInventory } from '../servers/pulsar.ts';
import { at, openTab, segment } from './app.ts';
import { expect, test } from './fixtures.ts';
import { numbered, scrollThrough, seqOf } from './lists.ts';
import { createTopic } from './topics.ts';

test("what Java wrote across a split, a merge and a rebucket is drawn, browsed once in each key's order, and left as it was", async ({
  launch,
  namespace,
  witness,
}) => {
  const topic = await createTopic(namespace, 'orders');
  await topic.subscribe('audit');
  const write = (first: number) =>
    witness.produce({ topic: topic.name, messages: numbered(first, 150), batching: { maxMessages: 7 } });
  await write(0);
  await topic.change('split/0');
  await write(150);
  await topic.change('merge/1/2');
  await write(300);
  await topic.change('rebucket/3?bucketCount=8');
  await write(450);
  const before = await brokerInventory(namespace);

  const { app, page } = await launch(at(topic.name));
  await expect(segment(page, 0)).toHaveAccessibleName(/^Segment 0, sealed, 0000 to ffff/);
  await expect(segment(page, 1)).toHaveAccessibleName(/^Segment 1, sealed, 0000 to 7fff, from 0/);
  await expect(segment(page, 2)).toHaveAccessibleName(/^Segment 2, sealed, 8000 to ffff, from 0/);
  await expect(segment(page, 3)).toHaveAccessibleName(/^Segment 3, sealed, 0000 to ffff, from 1 and 2/);
  await expect(segment(page, 4)).toHaveAccessibleName(/^Segment 4, active, 0000 to ffff, from 3/);
  for (const step of ['split 0', 'merge 1 + 2', 'rebucket 3'])
    await expect(page.getByRole('button', { name: step })).toBeVisible();

  await topic.change('split/4');
  await expect(segment(page, 5)).toHaveAccessibleName(/^Segment 5, active, 0000 to 7fff, from 4/);
  await expect(segment(page, 6)).toHaveAccessibleName(/^Segment 6, active, 8000 to ffff, from 4/);
  await expect(segment(page, 4)).toHaveAccessibleName(/^Segment 4, sealed/);

  await openTab(page, 'Messages');
  const rows = await scrollThrough(page, 600);
  await expect(page.getByText('600 messages loaded. That is all of them.')).toBeVisible();
  expect(rows).toHaveLength(600);
  for (const [key, own] of Map.groupBy(rows, (row) => row.key)) {
    const newestFirst = Array.from({ length: 60 }, (_, index) => 590 - index * 10 + Number(key.slice(1)));
    expect(own.map(seqOf)).toEqual(newestFirst);
  }

  await app.close();
  await expect.poll(() => brokerInventory(namespace)).toEqual(before);
});
