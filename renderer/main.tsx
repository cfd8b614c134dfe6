import '@fontsource-variable/inter/wght.css';
import '@fontsource-variable/jetbrains-mono/wght.css';
import './ui/tokens.css';
import './ui/controls.css';
import './ui/surfaces.css';
import './ui/tables.css';
import { createRoot } from 'react-dom/client';
import { installActions } from './state/actions.ts';
import { trackJobs } from './state/jobs.ts';
import { App } from './app/app.tsx';
import { launch } from './app/launch.ts';
import { SLOTS } from './app/slots.ts';
import { showCutTextOnHover } from './ui/cut-text.ts';
import { logUncaughtErrors } from './ui/log-error.ts';
import { SlotsContext } from './views/slots.ts';

logUncaughtErrors();
installActions();
showCutTextOnHover();
void launch().then(trackJobs);
const root = document.getElementById('root');
if (root) {
  createRoot(root).render(
    <SlotsContext value={SLOTS}>
      <App />
    </SlotsContext>,
  );
}
