# An invented patient. The albumin has not come back.
age: 58
sex: male
alt: 45
ast: 120
alp: 150
bilirubin: 40 umol/L
platelets: 80
