import { dialog } from 'electron';
import type { BrowserWindow } from 'electron';
import type { Job } from '../../shared/model/change.ts';
import { Log } from '../log/log.ts';
import { QUIT, quitQuestion } from './quit-question.ts';

const log = new Log('shell');

/** Quitting closes the window first, so this covers both. The question is the system's, since the page may hang. */
export function askBeforeClosing(window: BrowserWindow, runningJobs: () => Job[]): void {
  let isAsking = false;
  const ask = async (jobs: Job[]): Promise<void> => {
    isAsking = true;
    const { response } = await dialog.showMessageBox(window, quitQuestion(jobs)).finally(() => (isAsking = false));
    if (response === QUIT) window.destroy();
  };
  window.on('close', (event) => {
    const jobs = runningJobs();
    if (jobs.length === 0) return;
    event.preventDefault();
    if (!isAsking) ask(jobs).catch(log.drop('Could not ask about quitting'));
  });
}
