export const INSPECTOR = /* css */ ``;
