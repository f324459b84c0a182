{
  global: Agent_*;
  local: *;
};
