import { contextBridge, ipcRenderer } from 'electron';
import { ACTION_CHANNEL, REQUEST_CHANNEL } from '../../shared/contract/bridge.ts';
import type { Bridge } from '../../shared/contract/bridge.ts';

const bridge: Bridge = {
  request: (channel, input) => ipcRenderer.invoke(REQUEST_CHANNEL, channel, input),
  onAction: (listener) => {
    ipcRenderer.on(ACTION_CHANNEL, (_event, id: string) => listener(id));
  },
};

contextBridge.exposeInMainWorld('weir', bridge);
