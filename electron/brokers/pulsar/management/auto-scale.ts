import type { SettingValue } from '../../../../shared/model/management.ts';
import type { Admin, AdminAutoScalePolicy } from '../../../pulsar-client/core/admin.ts';
import type { AutoScale } from '../../management.ts';

type Name = keyof AdminAutoScalePolicy;

const SETTINGS: [name: Name, group: string, label: string, unit: string | null][] = [
  ['enabled', 'Limits', 'Scale automatically', null],
  ['minSegments', 'Limits', 'Fewest segments', 'segments'],
  ['maxSegments', 'Limits', 'Most segments', 'segments'],
  ['maxDagDepth', 'Limits', 'Deepest lineage', 'levels'],
  ['splitMsgRateInThreshold', 'Splitting', 'Split above, in', 'msg/s'],
  ['splitMsgRateOutThreshold', 'Splitting', 'Split above, out', 'msg/s'],
  ['splitBytesRateInThreshold', 'Splitting', 'Split above, bytes in', 'B/s'],
  ['splitBytesRateOutThreshold', 'Splitting', 'Split above, bytes out', 'B/s'],
  ['splitCooldownSeconds', 'Splitting', 'Split cooldown', 's'],
  ['mergeMsgRateInThreshold', 'Merging', 'Merge below, in', 'msg/s'],
  ['mergeMsgRateOutThreshold', 'Merging', 'Merge below, out', 'msg/s'],
  ['mergeBytesRateInThreshold', 'Merging', 'Merge below, bytes in', 'B/s'],
  ['mergeBytesRateOutThreshold', 'Merging', 'Merge below, bytes out', 'B/s'],
  ['mergeWindowSeconds', 'Merging', 'Merge when quiet for', 's'],
  ['mergeCooldownSeconds', 'Merging', 'Merge cooldown', 's'],
  ['splitVsRebucketMinMsgRateInThreshold', 'Rebucketing', 'Rebucket instead of split below', 'msg/s'],
  ['rebucketCooldownSeconds', 'Rebucketing', 'Rebucket cooldown', 's'],
];

/** The broker keeps counts in 32 bits, and the rest in 64. */
function largestOf(unit: string | null): number {
  return unit === 'segments' || unit === 'levels' ? 0x7fff_ffff : Number.MAX_SAFE_INTEGER;
}

function objection(values: Record<string, SettingValue>): string | undefined {
  // The broker would drop the fraction without a word.
  const fractional = SETTINGS.find(([name, , , unit]) => unit !== 'msg/s' && Number(values[name] ?? 0) % 1 !== 0);
  if (fractional) return `${fractional[2]} must be a whole number.`;
  const huge = SETTINGS.find(
    ([name, , , unit]) => Number(values[name] ?? 0) > largestOf(unit) && unit !== 'msg/s' && unit !== 'B/s',
  );
  if (huge) return `${huge[2]} must be at most ${largestOf(huge[3]).toLocaleString('en')}.`;
  if (Number(values.minSegments) < 1) return 'A topic has at least one segment.';
  if (Number(values.minSegments) > Number(values.maxSegments))
    return 'The fewest segments would be more than the most.';
  for (const [name, , label] of SETTINGS.filter(([each]) => /^merge.*Threshold$/.test(each))) {
    const split = SETTINGS.find(([each]) => each === name.replace('merge', 'split'))!;
    if (Number(values[split[0]]) > Number(values[name]) || !(name in values && split[0] in values)) continue;
    return `"${split[2]}" (${values[split[0]]}) must be higher than "${label}" (${values[name]}).`;
  }
  return undefined;
}

export function autoScale(admin: Admin, topic: string): AutoScale {
  return {
    async settings(signal) {
      const [stats, own] = await Promise.all([
        admin.scalableStats(topic, signal),
        admin.autoScalePolicy(topic, signal),
      ]);
      return SETTINGS.map(([name, group, label, unit]) => {
        const inForce = own?.[name] ?? stats.autoScale?.policy?.[name] ?? null;
        return { name, group, label, unit, inForce, own: own?.[name] ?? null };
      });
    },
    objection,
    async set(own, signal) {
      // A newer broker may have settings that Weir does not know, and they must survive an edit of the others.
      const current = Object.entries((await admin.autoScalePolicy(topic, signal)) ?? {});
      const others = current.filter(([name, value]) => value !== null && !SETTINGS.some(([known]) => known === name));
      const policy = { ...Object.fromEntries(others), ...own };
      await admin.setAutoScalePolicy(topic, Object.keys(policy).length > 0 ? policy : undefined, signal);
    },
  };
}
