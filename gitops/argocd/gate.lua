-- The health of a ConfigGate.
local status = obj.status or {}
if status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "The controller has not seen this spec yet" }
end

local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end
local function holds(name)
  return conditions[name] ~= nil and conditions[name].status == "True"
end
local function health(word, name)
  local condition = conditions[name]
  return { status = word, message = condition and condition.reason .. ": " .. condition.message }
end

if holds("Stalled") then
  return health("Degraded", "Stalled")
elseif holds("Degraded") then
  return health("Degraded", "Degraded")
elseif obj.spec.suspend then
  return health("Suspended", "Ready")
elseif holds("Ready") and conditions.Serving ~= nil and not holds("Serving") then
  -- Nothing will happen until someone lets the workload roll.
  return health(conditions.Serving.reason == "CannotRoll" and "Suspended" or "Progressing", "Serving")
elseif holds("Ready") then
  return health("Healthy", "Ready")
end
return health("Progressing", "Ready")
