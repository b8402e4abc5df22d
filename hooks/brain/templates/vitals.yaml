# The brain's measured state. `hookledger vitals refresh` updates it, and keeps your comments and keys.
schema_version: 1
generated_at:

scopes:
  brain_md:
    root: _brain_v1
    include: ["**/*.md"]
    exclude: ["**/inf_*.md"]
  host_repo: null

brain_vitals:
  last_scan_at:
  md_files: 0
  md_lines: 0
  md_bytes: 0

chemical_state:
  inflammation: 0  # 1 above 2,500 lines of Markdown, 2 above 5,000
  cortisol: 0  # 0 to 3; it is also measured from recent setbacks, and the higher value counts
  mode: rest_digest  # or fight_flight, deep_focus

gates:
  block_new_features: false
  require_wbc: []
