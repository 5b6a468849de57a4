"""One patient with a lab missing: what is settled, what is not, and why."""

import rulesys

system = rulesys.load("child_pugh")
result = system.evaluate(bilirubin="43 umol/L", albumin=3, ascites="none", encephalopathy="none")

score, grade = result["score"], result["grade"]
print(f"The score is {score.low:.0f} to {score.high:.0f}, and needs {score.needs}.")
print(f"The class is {grade.value} all the same.")
print(result.explain("grade"))
