"""What recipients see and change themselves: the live inbox and the preferences page."""
