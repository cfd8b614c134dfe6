import { asSentence } from '../../../shared/model/errors.ts';
import { describeCoverage, describeTally, describeUnchecked } from '../../../shared/model/finding-report.ts';
import { isComplete, severityRank, unmuted } from '../../../shared/model/finding.ts';
import { abridged } from '../text/words.ts';
import { diagnose } from '../findings/diagnose.ts';
import { milliseconds } from './time.ts';
import { failed, passed } from './verdict.ts';
import type { CheckRunner } from './verdict.ts';

export const checkFindings: CheckRunner<'findings'> = async (scanContext, check, signal) => {
  const diagnosis = await diagnose(scanContext, { topic: check.topic, forMs: milliseconds(check.for) }, signal);
  const { coverage, unchecked } = diagnosis;
  const words = scanContext.connection.vocabulary;
  const findings = unmuted(diagnosis.findings);
  const allowed = check.max === 'none' ? -1 : severityRank(check.max);
  const tooSevere = findings.filter(({ severity }) => severityRank(severity) > allowed);
  if (tooSevere.length > 0) {
    const sentences = tooSevere.map(
      ({ code, topic, message }) => `${code}${check.topic ? '' : ` on ${topic}`}: ${message}`,
    );
    return failed(`${describeTally(tooSevere)}. ${abridged(sentences)}`);
  }
  if (!isComplete(diagnosis)) {
    const gaps = [...coverage.incomplete, ...describeUnchecked(unchecked, words), describeCoverage(coverage, words)];
    return failed(`Not every rule could run, so there may be findings. ${abridged(gaps.map(asSentence))}`);
  }
  const muted = diagnosis.findings.length - findings.length;
  const tally = `${describeTally(findings)}${findings.length > 0 ? `, and nothing above ${check.max}` : ''}`;
  return passed(`${tally}${muted > 0 ? `; ${muted} muted` : ''}. ${describeCoverage(coverage, words)}`);
};
