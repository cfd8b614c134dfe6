import { WeirError } from '../../../shared/model/errors.ts';
import type { LayoutEdit, SettingValue } from '../../../shared/model/management.ts';
import type { Layout, Part } from '../../../shared/model/topic.ts';
import { offered } from '../../brokers/adapter.ts';
import type { Topic } from '../../brokers/adapter.ts';
import type { ScanCallContext } from '../scan/context.ts';
import type { Precondition } from '../writes/change.ts';
import type { Planner } from '../writes/planner.ts';
import { answered, readBack, topicResource } from '../writes/topic-facts.ts';
import { required } from '../connections/capabilities.ts';
import { openTopic } from '../connections/context.ts';
import { openScanContext } from '../scan/context.ts';
import { divideTraffic, recentKeys } from './traffic.ts';
import { capitalised, counted } from '../text/words.ts';

/** Fewer messages than this say nothing about which key is hot. */
const MIN_HOT_KEY_SAMPLE = 20;

function percent(fraction: number): string {
  return `${(fraction * 100).toFixed(1).replace(/\.0$/, '')}%`;
}

function checkActive({ partNoun, summary }: Topic, { parts }: Layout, id: string): void {
  const part = parts.find((known) => known.id === id);
  if (part?.state === 'active') return;
  const active = parts.filter(({ state }) => state === 'active').map((each) => each.id);
  const hint = `The active ones are ${active.join(', ')}.`;
  if (!part) throw new WeirError('NOT_FOUND', `${summary.name} has no ${partNoun} ${id}.`, { hint });
  throw new WeirError('INVALID_INPUT', `${capitalised(partNoun)} ${id} is sealed.`, { hint });
}

function titleOf(edit: LayoutEdit, noun: string): string {
  if (edit.kind === 'merge') return `Merge ${noun}s ${edit.parts.join(' and ')}`;
  return `${capitalised(edit.kind)} ${noun} ${edit.part}`;
}

function describePart({ hashStart, hashEnd, buckets }: Part, share: number | undefined): string {
  const range = [hashStart, hashEnd].map((hash) => hash?.toString(16).padStart(4, '0')).join('–');
  const traits = [
    buckets !== null && counted(buckets, 'bucket'),
    share !== undefined && `${percent(share)} of traffic`,
  ];
  return [range, ...traits].filter(Boolean).join(', ');
}

export const planLayoutChange: Planner<'layout.change', ScanCallContext> = async (input, context) => {
  const { connection, topic } = await openTopic(input, context);
  const { signal } = context;
  const { edit } = input;
  const { partNoun: noun, summary } = topic;
  const changes = required(topic, 'layoutChanges');
  const layout = await topic.layout(signal);
  const sealed = edit.kind === 'merge' ? edit.parts : [edit.part];
  for (const id of sealed) checkActive(topic, layout, id);
  const created = changes.preview(layout, edit);

  const scanContext = await openScanContext(input, context);
  const [keys, stats] = await Promise.all([
    recentKeys(scanContext, summary.name, signal),
    offered(topic, 'stats')?.sample(signal),
  ]);
  const activeCount = layout.parts.filter(({ state }) => state === 'active').length - sealed.length + created.length;
  const traffic = keys.length > 0 ? divideTraffic(keys, created, activeCount, (key) => changes.hashOf(key)) : undefined;
  const warnings: string[] = [];
  const hottest = edit.kind === 'split' && keys.length >= MIN_HOT_KEY_SAMPLE ? traffic?.hottest : undefined;
  if (hottest && hottest.fraction > 0.5) {
    const key = JSON.stringify(hottest.key.toString());
    warnings.push(
      `The key ${key} is ${percent(hottest.fraction)} of this ${noun}'s traffic, and no split divides a key.`,
    );
  }
  if (stats?.autoScale?.enabled) warnings.push('Auto-scaling is on, so the broker may change the layout back.');
  const sample = traffic ? `the newest ${counted(keys.length, 'message')}` : 'none: the topic is empty';
  const resource = await topicResource('layout', { connection, topic }, signal);
  const activeIds = (parts: Part[]): string[] => parts.filter(({ state }) => state === 'active').map(({ id }) => id);
  const isActive = (id: string): Precondition => ({
    resource,
    fact: `${noun} ${id} is active`,
    expected: true,
    text: `${capitalised(noun)} ${id} is active.`,
    observe: async (now) => activeIds((await topic.layout(now)).parts).includes(id),
  });

  return {
    connection,
    topic: summary.name,
    title: `${titleOf(edit, noun)} of ${summary.name}`,
    facts: [
      ['Seals', `${noun}${sealed.length > 1 ? 's' : ''} ${sealed.join(' and ')}`],
      ...created.map((part): [string, string] => [
        `New ${noun} ${part.id}`,
        describePart(part, traffic?.shares[part.id]),
      ]),
      ['Traffic sample', sample],
    ],
    detail: { created, shares: traffic?.shares ?? null, sampled: keys.length },
    warnings,
    resources: [{ ...resource, lease: 'exclusive' }],
    effects: [
      {
        resource,
        fact: 'activeParts',
        before: activeIds(layout.parts),
        after: activeIds([...layout.parts, ...created]).filter((id) => !sealed.includes(id)),
      },
    ],
    preconditions: [
      ...sealed.map(isActive),
      {
        resource,
        fact: 'newParts',
        expected: created.map(({ id }) => id),
        text: `No other change has taken the ids of the new ${noun}s.`,
        observe: async (now) => changes.preview(await topic.layout(now), edit).map(({ id }) => id),
      },
    ],
    before: async () => ({ epoch: layout.epoch, parts: layout.parts.filter(({ id }) => sealed.includes(id)) }),
    async apply(job) {
      await answered(changes.apply(edit, job.signal, job.permit));
      return readBack({ note: 'The broker accepted the change.' }, async () => {
        const { epoch, parts } = await topic.layout(job.signal);
        const ids = parts.filter(({ parents }) => parents.includes(sealed[0]!)).map(({ id }) => id);
        if (ids.length === 0) return `${noun} ${sealed[0]} has no successor`;
        return {
          note: `Epoch ${epoch} has the new ${noun}${ids.length > 1 ? 's' : ''} ${ids.join(' and ')}.`,
          result: { epoch, parts: ids },
        };
      });
    },
  };
};

function valuesOf(entries: [string, SettingValue | null][]): Record<string, SettingValue> {
  return Object.fromEntries(entries.filter((entry): entry is [string, SettingValue] => entry[1] !== null));
}

function showSetting(value: SettingValue | null, unit: string | null): string {
  if (typeof value === 'boolean') return value ? 'on' : 'off';
  return value === null ? 'inherited' : `${value.toLocaleString('en')} ${unit}`;
}

export const planAutoScale: Planner<'autoScale.set'> = async (input, context) => {
  const { connection, topic } = await openTopic(input, context);
  const { name } = topic.summary;
  const autoScale = required(topic, 'autoScale');
  const settings = await autoScale.settings(context.signal);
  for (const [given, value] of Object.entries(input.settings)) {
    const setting = settings.find((known) => known.name === given);
    const hint = `The settings are ${settings.map((known) => known.name).join(', ')}.`;
    if (!setting) throw new WeirError('INVALID_INPUT', `"${given}" is not an auto-scale setting.`, { hint });
    if (value !== null && (typeof value === 'boolean') !== (setting.unit === null)) {
      throw new WeirError('INVALID_INPUT', `${given} takes ${setting.unit === null ? 'true or false' : 'a number'}.`);
    }
  }
  const edited = settings.map((setting) => {
    const kept = input.inheritAll ? null : setting.own;
    return { ...setting, next: Object.hasOwn(input.settings, setting.name) ? input.settings[setting.name]! : kept };
  });
  const changed = edited.filter(({ own, next }) => own !== next);
  if (changed.length === 0) throw new WeirError('INVALID_INPUT', `That is the policy of ${name} already.`);
  // The broker does not tell what a setting would inherit while the topic overrides it, so such a setting is left out
  // of the check.
  const inForce = valuesOf(edited.map((each) => [each.name, each.next ?? (each.own === null ? each.inForce : null)]));
  const objection = autoScale.objection(inForce);
  if (objection) throw new WeirError('INVALID_INPUT', objection);
  const ownOf = (all: typeof settings): Record<string, SettingValue> =>
    valuesOf(all.map((each) => [each.name, each.own]));
  const resource = await topicResource('settings', { connection, topic }, context.signal);

  return {
    connection,
    topic: name,
    title: `Change the auto-scale policy of ${name}`,
    facts: changed.map(({ label, unit, next, ...now }) => [
      label,
      `${showSetting(now.inForce, unit)} → ${showSetting(next, unit)}`,
    ]),
    detail: null,
    resources: [{ ...resource, lease: 'exclusive' }],
    effects: changed.map(({ name: fact, own, next, unit }) => ({
      resource,
      fact,
      before: own,
      after: next,
      ...(unit && { unit }),
    })),
    preconditions: [
      {
        resource,
        fact: 'settings',
        expected: ownOf(settings),
        text: 'Nobody else has changed the policy.',
        observe: async (now) => ownOf(await autoScale.settings(now)),
      },
    ],
    before: async () => ({ settings: ownOf(settings) }),
    async apply(job) {
      const own = valuesOf(edited.map((each) => [each.name, each.next]));
      await answered(autoScale.set(own, job.signal, job.permit));
      const accepted = { note: `Changed ${counted(changed.length, 'setting')}.`, result: { settings: own } };
      return readBack(accepted, async () => {
        const differing = (await autoScale.settings(job.signal)).filter(
          (each) => each.own !== (own[each.name] ?? null),
        );
        return differing.map((each) => `${each.name} is ${showSetting(each.own, each.unit)}`).join(' and ') || accepted;
      });
    },
  };
};
