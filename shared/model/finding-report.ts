import { describeBacklog } from './consumers.ts';
import { SEVERITIES, unmuted } from './finding.ts';
import type { DiagnosisCoverage, Diagnosis, Finding, Unchecked } from './finding.ts';
import type { Vocabulary } from './vocabulary.ts';
import { capitalised } from './vocabulary.ts';

const MARKUP = /[\\`*_[\]<>|~#&!@$]|(?<=https?):(?=\/\/)/g;
const UNSEEN = /[\p{Cc}\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]+/gu;
const URL_LOGIN = /(?<=:\/\/)[^\s/]*@/g;

function count(amount: number, noun: string): string {
  return `${amount.toLocaleString('en')} ${noun}${amount === 1 ? '' : 's'}`;
}

/** As in `1 critical, 2 warnings`. */
export function describeTally(findings: Finding[]): string {
  const tally = SEVERITIES.toReversed().flatMap((severity) => {
    const amount = findings.filter((finding) => finding.severity === severity).length;
    if (amount === 0) return [];
    return severity === 'warning' ? count(amount, severity) : `${amount.toLocaleString('en')} ${severity}`;
  });
  return tally.join(', ') || 'No findings';
}

export function describeCoverage({ topics, examined, read }: DiagnosisCoverage, words: Vocabulary): string {
  const share = examined < topics ? `${examined.toLocaleString('en')} of ` : '';
  const all = topics === 1 ? 'its messages' : 'their messages';
  const messages = read >= topics ? all : read > 0 ? `the messages of ${read.toLocaleString('en')}` : 'no messages';
  return topics === 0
    ? `There are no ${words.topic}s.`
    : `Examined ${share}${count(topics, words.topic)}, and read ${messages}.`;
}

/** One sentence for each reason, however many topics it holds for. */
export function describeUnchecked(unchecked: Unchecked[], words: Vocabulary): string[] {
  const named = (names: string[], noun: string): string => {
    const distinct = [...new Set(names)];
    return distinct.length > 2 ? count(distinct.length, noun) : distinct.join(' and ');
  };
  return [...Map.groupBy(unchecked, ({ reason }) => reason)].map(([reason, own]) => {
    const codes = new Set(own.flatMap((one) => one.codes));
    const what = codes.size > 8 ? count(codes.size, 'rule') : [...codes].join(', ');
    const topics = named(
      own.map(({ topic }) => topic),
      words.topic,
    );
    if (own.some(({ subscriptions }) => !subscriptions)) return `${what} could not run on ${topics}: ${reason}`;
    const left = named(
      own.flatMap(({ subscriptions = [] }) => subscriptions),
      words.subscription,
    );
    return `${what} left out ${left} on ${topics}: ${reason}`;
  });
}

/** Names come from a broker's users, so none may become a link, a mention or markup. */
function plain(text: string): string {
  return text.replace(URL_LOGIN, '').replace(UNSEEN, ' ').replace(MARKUP, '\\$&');
}

function time(at: number): string {
  return `${new Date(at).toISOString().slice(0, 19)}Z`;
}

function section(title: string, lines: string[]): string[] {
  return lines.length === 0 ? [] : ['', `### ${title}`, '', ...lines];
}

function findingLines({ severity, code, topic, message, fix, evidence, since }: Finding): string[] {
  return [
    `- **${severity}** \`${code}\` on ${plain(topic)}: ${plain(message)}`,
    ...evidence.map(([label, value]) => `  - ${plain(label)}: ${plain(value)}`),
    `  - First seen: ${time(since)}`,
    `  - Fix: ${plain(fix)}`,
  ];
}

/** For an incident ticket. It has no message's key, value or header, and nothing of a connection but its name. */
export function toMarkdown(diagnosis: Diagnosis, connection: string, words: Vocabulary): string {
  const { at, coverage, throughput, backlogs, layoutChanges, unchecked, omitted } = diagnosis;
  const findings = unmuted(diagnosis.findings);
  const muted = diagnosis.findings.length - findings.length;
  const rate = (name: 'messagesInPerSecond' | 'messagesOutPerSecond'): string => {
    const figure = throughput[name]?.toLocaleString('en', { maximumFractionDigits: 1 });
    return figure === undefined ? 'unknown' : `${throughput.partial.includes(name) ? 'at least ' : ''}${figure} msg/s`;
  };
  const backlogRows = backlogs.map(
    (entry) => `| ${plain(entry.topic)} | ${plain(entry.subscription)} | ${describeBacklog(entry, entry.unit)} |`,
  );
  const backlogHeads = `| ${capitalised(words.topic)} | ${capitalised(words.subscription)} | Backlog |`;
  const lines = [
    `## ${plain(connection)} at ${time(at)}`,
    '',
    `${describeTally(findings)}${muted > 0 ? `; ${muted} muted` : ''}${omitted > 0 ? `; ${omitted} more left out` : ''}. ${describeCoverage(coverage, words)}`,
    `Throughput: ${rate('messagesInPerSecond')} in, ${rate('messagesOutPerSecond')} out.`,
    ...section('Findings', findings.flatMap(findingLines)),
    ...section(
      'Not checked',
      [...coverage.incomplete, ...describeUnchecked(unchecked, words)].map((text) => `- ${plain(text)}`),
    ),
    ...section(
      'Largest backlogs',
      backlogRows.length === 0 ? [] : [backlogHeads, '| --- | --- | ---: |', ...backlogRows],
    ),
    ...section(
      'Recent layout changes',
      layoutChanges.map((change) => `- ${time(change.at)} ${plain(change.topic)}: ${plain(change.text)}`),
    ),
  ];
  return `${lines.join('\n')}\n`;
}
