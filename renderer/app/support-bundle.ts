import { bundleFileName } from '../../shared/model/support-bundle.ts';
import { engine, shell } from '../state/engine.ts';
import { reportError, toast } from '../ui/toast.tsx';

export function saveSupportBundle(): void {
  const save = async (): Promise<void> => {
    const saveAs = bundleFileName(new Date());
    const file = await shell('chooseFile', { title: 'Save a support bundle', extensions: ['json'], saveAs });
    if (file === null) return;
    await engine.call('support.bundle', { file });
    toast('Saved, without secrets or messages. It names your hosts and topics, so read it before you send it.', 8000);
  };
  save().catch(reportError);
}
